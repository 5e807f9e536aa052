# The StorageClasses and their provisioner. A claim of `local`, the default, gets a new, empty folder.
# One of `limited` gets a file system in memory of just its size, so it can fill up and grow.
# A volume belongs to one node: the one that the scheduler chose for its first pod, or else the first node.

PROVISIONER=example.com/sandbox

# follow KIND FIELDS: one line for each object now, and one for each change from then on.
follow() {
  while true; do
    kubectl get "$1" --all-namespaces --watch -o jsonpath="$2{'\n'}" || sleep 1
  done
}

remove_volume() {
  ! mountpoint -q "volumes/$1" || umount --lazy "volumes/$1"
  rm -rf "volumes/$1"
}

# Kubernetes names the provisioner on a claim once it is time to make the volume.
provision() {
  local annotation='.metadata.annotations.volume\.kubernetes\.io'
  follow pvc "{.status.phase},{.spec.storageClassName},{.metadata.uid},{.metadata.namespace},{.metadata.name},{.spec.resources.requests.storage},{$annotation/storage-provisioner},{$annotation/selected-node}" |
    while IFS=, read -r phase class uid namespace name size provisioner node; do
      if [[ $phase == Bound && $class == limited ]]; then
        mount -o "remount,size=$(numfmt --from=auto "$size")" "volumes/pvc-$uid" || true
      fi
      [[ $phase == Pending && $provisioner == "$PROVISIONER" && ! -e volumes/pvc-$uid ]] || continue
      mkdir "volumes/pvc-$uid"
      [[ $class == local ]] || mount -t tmpfs -o "size=$(numfmt --from=auto "$size")" tmpfs "volumes/pvc-$uid"
      kubectl create --raw /api/v1/persistentvolumes -f - <<EOT || remove_volume "pvc-$uid"
{"metadata": {"name": "pvc-$uid", "annotations": {"pv.kubernetes.io/provisioned-by": "$PROVISIONER"}},
 "spec": {"storageClassName": "$class", "capacity": {"storage": "$size"}, "accessModes": ["ReadWriteOnce"],
  "persistentVolumeReclaimPolicy": "Delete", "local": {"path": "$DIR/volumes/pvc-$uid"},
  "claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": "$namespace", "name": "$name", "uid": "$uid"},
  "nodeAffinity": {"required": {"nodeSelectorTerms": [
    {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["${node:-node1}"]}]}]}}}}
EOT
    done
}

reclaim() {
  follow pv '{.status.phase} {.spec.persistentVolumeReclaimPolicy} {.metadata.name}' |
    while read -r phase policy name; do
      [[ $phase == Released && $policy == Delete && -e volumes/$name ]] || continue
      remove_volume "$name"
      kubectl delete --raw "/api/v1/persistentvolumes/$name" || true
    done
}

# storage_classes VOLUME-BINDING-MODE
storage_classes() {
  cat <<EOT
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: $PROVISIONER
allowVolumeExpansion: true
volumeBindingMode: $1
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: limited}
provisioner: $PROVISIONER
allowVolumeExpansion: true
volumeBindingMode: $1
EOT
}

storage() {
  storage_classes Immediate | kubectl create -f - >/dev/null
  start provision
  start reclaim
}
