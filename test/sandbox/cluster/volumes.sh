# The StorageClasses and their provisioner. A claim of `local`, the default, gets a new, empty folder.
# One of `limited` gets a file system in memory of just its size, so it can fill up and grow.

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

provision() {
  follow pvc '{.status.phase} {.spec.storageClassName} {.metadata.uid} {.metadata.namespace} {.metadata.name} {.spec.resources.requests.storage}' |
    while read -r phase class uid namespace name size; do
      if [[ $phase == Bound && $class == limited ]]; then
        mount -o "remount,size=$(numfmt --from=auto "$size")" "volumes/pvc-$uid" || true
      fi
      [[ $phase == Pending && $class =~ ^(local|limited)$ && ! -e volumes/pvc-$uid ]] || continue
      mkdir "volumes/pvc-$uid"
      [[ $class == local ]] || mount -t tmpfs -o "size=$(numfmt --from=auto "$size")" tmpfs "volumes/pvc-$uid"
      kubectl create --raw /api/v1/persistentvolumes -f - <<EOT || remove_volume "pvc-$uid"
{"metadata": {"name": "pvc-$uid", "annotations": {"pv.kubernetes.io/provisioned-by": "$PROVISIONER"}},
 "spec": {"storageClassName": "$class", "capacity": {"storage": "$size"}, "accessModes": ["ReadWriteOnce"],
  "persistentVolumeReclaimPolicy": "Delete", "local": {"path": "$DIR/volumes/pvc-$uid"},
  "claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": "$namespace", "name": "$name", "uid": "$uid"},
  "nodeAffinity": {"required": {"nodeSelectorTerms": [
    {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}]}}}}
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

storage() {
  kubectl create -f - >/dev/null <<EOT
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: $PROVISIONER
allowVolumeExpansion: true
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: limited}
provisioner: $PROVISIONER
allowVolumeExpansion: true
EOT
  start provision
  start reclaim
}
