# Generated from src/api by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: krbservers.krb-operator.novakov-alexey.github.io
  annotations:
    krb-operator.novakov-alexey.github.io/crd-revision: "7"
spec:
  group: krb-operator.novakov-alexey.github.io
  scope: Namespaced
  names:
    kind: KrbServer
    listKind: KrbServerList
    plural: krbservers
    singular: krbserver
    shortNames:
      - krb
    categories:
      - kerberos
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
      additionalPrinterColumns:
        - name: Realm
          type: string
          jsonPath: .spec.realm
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: KDCs
          type: integer
          jsonPath: .status.readyReplicas
        - name: Address
          type: string
          jsonPath: .status.address
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: "An MIT Kerberos realm: a KDC with kadmind, and optional read replicas."
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - realm
              properties:
                realm:
                  type: string
                  maxLength: 128
                  x-kubernetes-validations:
                    - rule: self.matches("^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$")
                      message: must be a realm's name of letters, digits, -, _ and ., such as EXAMPLE.COM
                    - rule: self == oldSelf
                      message: realm is immutable
                  description: The realm's name, such as EXAMPLE.COM. Immutable.
                realmSecretRef:
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      maxLength: 253
                      description: A Secret in this namespace whose key seed holds 32 or more random bytes.
                      x-kubernetes-validations:
                        - rule: self.matches("^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
                          message: must be a lower-case name of letters, digits, - and ., such as shop or db.example.com
                  description: Your own realm Secret. The operator then never makes one.
                replicas:
                  default: 1
                  type: integer
                  minimum: 1
                  maximum: 9
                  description: "The number of KDCs: a primary, and read replicas for the rest."
                storage:
                  default: {}
                  type: object
                  properties:
                    type:
                      default: Persistent
                      type: string
                      enum:
                        - Persistent
                        - Ephemeral
                      x-kubernetes-validations:
                        - rule: self == oldSelf
                          message: storage.type is immutable
                      description: Ephemeral keeps the database in an emptyDir, and refills it whenever the pod is replaced. Immutable.
                    size:
                      default: 1Gi
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: self.matches("^[0-9]+(\\.[0-9]+)?([KMGT]i|[kMGT])$")
                          message: must be a size such as 500Mi or 1Gi
                        - rule: "!isQuantity(self) || quantity(self).compareTo(quantity(oldSelf)) >= 0"
                          message: storage.size can only grow
                      description: The size of each KDC's volume. It can only grow.
                    storageClassName:
                      type: string
                      maxLength: 253
                      description: The volumes' StorageClass. Without it, the cluster's default. Immutable.
                  x-kubernetes-validations:
                    - rule: has(self.storageClassName) == has(oldSelf.storageClassName) && (!has(self.storageClassName) || self.storageClassName == oldSelf.storageClassName)
                      message: storage.storageClassName is immutable
                  description: Where each KDC keeps its database.
                deletionPolicy:
                  default: Retain
                  type: string
                  enum:
                    - Retain
                    - Delete
                  description: Retain keeps the volumes and the realm Secret when this object is deleted. Delete removes them.
                tickets:
                  default: {}
                  type: object
                  properties:
                    maxLifetime:
                      default: 24h
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: self.matches("^([0-9]{1,5}d([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,6}h([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,7}m([0-9]{1,9}s)?|[0-9]{1,9}s)$")
                          message: must be a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d
                        - rule: "!self.matches('^(0+[dhms])+$')"
                          message: must be longer than zero
                      description: The longest life of a ticket.
                    maxRenewableLifetime:
                      default: 7d
                      type: string
                      maxLength: 32
                      description: How long a ticket can be renewed.
                      x-kubernetes-validations:
                        - rule: self.matches("^([0-9]{1,5}d([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,6}h([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,7}m([0-9]{1,9}s)?|[0-9]{1,9}s)$")
                          message: must be a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d
                  description: Limits on tickets.
                purgeAfter:
                  default: 7d
                  type: string
                  maxLength: 32
                  description: How long a removed principal stays, disabled, before it is deleted.
                  x-kubernetes-validations:
                    - rule: self.matches("^([0-9]{1,5}d([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,6}h([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,7}m([0-9]{1,9}s)?|[0-9]{1,9}s)$")
                      message: must be a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d
                encryptionTypes:
                  default:
                    - aes256-cts-hmac-sha1-96
                    - aes128-cts-hmac-sha1-96
                  type: array
                  items:
                    type: string
                    enum:
                      - aes256-cts-hmac-sha1-96
                      - aes128-cts-hmac-sha1-96
                      - aes256-cts-hmac-sha384-192
                      - aes128-cts-hmac-sha256-128
                  minItems: 1
                  maxItems: 2
                  x-kubernetes-validations:
                    - rule: size(self) != 2 || self[0] != self[1]
                      message: must be one type, or two different ones
                  description: One or two AES types. A new key has the first, and rotation needs the second to break no login.
                grants:
                  type: array
                  items:
                    type: object
                    required:
                      - principals
                    properties:
                      namespaces:
                        type: array
                        items:
                          type: string
                          maxLength: 63
                          anyOf:
                            - enum:
                                - a lower-case name of letters, digits and -, such as shop or kafka-2
                            - pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          not:
                            enum:
                              - a lower-case name of letters, digits and -, such as shop or kafka-2
                        maxItems: 1000
                        description: The namespaces, by name.
                      namespaceSelector:
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                            description: Labels that must all be there.
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              required:
                                - key
                                - operator
                              properties:
                                key:
                                  type: string
                                  description: The label.
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  description: How it is tested.
                                values:
                                  type: array
                                  items:
                                    type: string
                                  description: The values for In and NotIn.
                            maxItems: 32
                            description: Tests that must all hold.
                        description: The namespaces, by label. An empty selector matches all.
                      principals:
                        type: array
                        items:
                          type: string
                          maxLength: 255
                          anyOf:
                            - enum:
                                - a name, which may have * and {namespace}, such as alice or HTTP/*.{namespace}.svc
                            - pattern: ^([-._:$+*/A-Za-z0-9]|\{namespace\})+$
                          not:
                            enum:
                              - a name, which may have * and {namespace}, such as alice or HTTP/*.{namespace}.svc
                        maxItems: 100
                        description: The names they may claim. * never matches a slash, and {namespace} is the claiming namespace.
                      maxPrincipals:
                        type: integer
                        minimum: 0
                        maximum: 1000000
                        description: How many principals each of these namespaces may have, revoked ones included. Past it only new names are refused. The highest of the grants that give a name applies. Without it, 20,000.
                      allowDelegation:
                        type: boolean
                        description: Whether entries for these names may set okAsDelegate.
                    x-kubernetes-validations:
                      - rule: has(self.namespaces) || has(self.namespaceSelector)
                        message: a grant needs namespaces or a namespaceSelector
                  maxItems: 256
                  description: What other namespaces may claim. This namespace may claim any name.
                deny:
                  type: array
                  items:
                    type: string
                    maxLength: 255
                    x-kubernetes-validations:
                      - rule: self.matches("^([-._:$+*/A-Za-z0-9]|\\{namespace\\})+$")
                        message: must be a name, which may have * and {namespace}, such as alice or HTTP/*.{namespace}.svc
                  maxItems: 1000
                  description: Names that are disabled whoever asks, as patterns like a grant's. Their keys stay, and taking a name out enables it again. admin/admin counts only when it is spelled out.
                people:
                  type: object
                  properties:
                    minLength:
                      default: 12
                      type: integer
                      minimum: 1
                      maximum: 128
                      description: The fewest bytes in a password.
                    minClasses:
                      default: 1
                      type: integer
                      minimum: 1
                      maximum: 5
                      description: How many of lower case, upper case, digits, punctuation and other characters a password must have.
                    history:
                      default: 5
                      type: integer
                      minimum: 1
                      maximum: 24
                      description: How many passwords cannot be chosen again, the present one included.
                    maxAge:
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: self.matches("^([0-9]{1,5}d([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,6}h([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,7}m([0-9]{1,9}s)?|[0-9]{1,9}s)$")
                          message: must be a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d
                        - rule: "!self.matches('^(0+[dhms])+$')"
                          message: must be longer than zero
                      description: How long a password lasts before it must be changed. Without it, for good.
                    lockout:
                      default: {}
                      type: object
                      properties:
                        failures:
                          default: 10
                          type: integer
                          minimum: 0
                          maximum: 1000
                          description: The wrong passwords in a row that lock. 0 never locks.
                        duration:
                          default: 10m
                          type: string
                          maxLength: 32
                          description: How long a lockout lasts, and how long a wrong password counts. With 0s, until a reset.
                          x-kubernetes-validations:
                            - rule: self.matches("^([0-9]{1,5}d([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,6}h([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,7}m([0-9]{1,9}s)?|[0-9]{1,9}s)$")
                              message: must be a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d
                      description: Stops a person's logins after wrong passwords. Each KDC counts alone.
                    mustChangeFirstPassword:
                      default: true
                      type: boolean
                      description: Whether a password that the operator published is good only for choosing another.
                  description: Rules for the passwords of initial principals. {} gives the defaults.
                admins:
                  type: array
                  items:
                    type: object
                    required:
                      - principal
                      - may
                    properties:
                      principal:
                        type: string
                        maxLength: 255
                        description: Its name. Only this namespace can claim it.
                        x-kubernetes-validations:
                          - rule: self.matches("^[-._:$+/A-Za-z0-9]+$")
                            message: must be a name without a realm or a *, such as helpdesk/admin
                      may:
                        type: array
                        items:
                          type: string
                          enum:
                            - Read
                            - ResetPasswords
                        maxItems: 2
                        minItems: 1
                        description: Read lists and shows principals, without keys. ResetPasswords sets the passwords of initial principals that are not admins.
                  maxItems: 16
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - principal
                  description: Principals with limited rights in kadmin, such as a help desk.
                defaults:
                  type: object
                  properties:
                    rotation:
                      type: object
                      properties:
                        every:
                          type: string
                          maxLength: 32
                          x-kubernetes-validations:
                            - rule: self.matches("^([0-9]{1,5}d([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,6}h([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,7}m([0-9]{1,9}s)?|[0-9]{1,9}s)$")
                              message: must be a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d
                            - rule: "!self.matches('^(0+[dhms])+$')"
                              message: must be longer than zero
                          description: The life of a key. Without it, keys rotate only on request.
                        propagationDelay:
                          type: string
                          maxLength: 32
                          description: How long pods get to see each next key before the KDC switches to it.
                          x-kubernetes-validations:
                            - rule: self.matches("^([0-9]{1,5}d([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,6}h([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,7}m([0-9]{1,9}s)?|[0-9]{1,9}s)$")
                              message: must be a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d
                        strategy:
                          type: string
                          enum:
                            - Alternate
                            - KeepType
                          description: KeepType ends on the realm's first encryption type, and takes two waits. Alternate takes one, and ends on the other type. Without it, Alternate for a KrbServer and KeepType for an ExternalKdc.
                        window:
                          type: object
                          required:
                            - schedule
                            - duration
                          properties:
                            schedule:
                              type: string
                              maxLength: 128
                              description: When the window opens, as the five fields of cron, such as "0 2 * * SAT".
                              x-kubernetes-validations:
                                - rule: self.matches("^[-@*?,#/A-Za-z0-9 \\t]+$")
                                  message: must be a cron schedule such as "0 2 * * SAT"
                            duration:
                              type: string
                              maxLength: 32
                              x-kubernetes-validations:
                                - rule: self.matches("^([0-9]{1,5}d([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,6}h([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,7}m([0-9]{1,9}s)?|[0-9]{1,9}s)$")
                                  message: must be a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d
                                - rule: "!self.matches('^(0+[dhms])+$')"
                                  message: must be longer than zero
                              description: How long it stays open.
                            timeZone:
                              type: string
                              maxLength: 64
                              description: The schedule's time zone, such as Europe/Oslo. Without it, UTC.
                              x-kubernetes-validations:
                                - rule: self.matches("^[-+_/A-Za-z0-9]+$")
                                  message: must be a time zone such as Europe/Oslo
                          description: When scheduled rotations may begin. A request does not wait for it.
                      description: Each field applies where a Principals leaves it out.
                  description: Settings for the Principals of this realm that do not say otherwise.
                rotation:
                  type: object
                  properties:
                    every:
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: self.matches("^([0-9]{1,5}d([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,6}h([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,7}m([0-9]{1,9}s)?|[0-9]{1,9}s)$")
                          message: must be a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d
                        - rule: "!self.matches('^(0+[dhms])+$')"
                          message: must be longer than zero
                      description: The life of the realm's keys. Without it, they rotate only on request.
                    window:
                      type: object
                      required:
                        - schedule
                        - duration
                      properties:
                        schedule:
                          type: string
                          maxLength: 128
                          description: When the window opens, as the five fields of cron, such as "0 2 * * SAT".
                          x-kubernetes-validations:
                            - rule: self.matches("^[-@*?,#/A-Za-z0-9 \\t]+$")
                              message: must be a cron schedule such as "0 2 * * SAT"
                        duration:
                          type: string
                          maxLength: 32
                          x-kubernetes-validations:
                            - rule: self.matches("^([0-9]{1,5}d([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,6}h([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,7}m([0-9]{1,9}s)?|[0-9]{1,9}s)$")
                              message: must be a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d
                            - rule: "!self.matches('^(0+[dhms])+$')"
                              message: must be longer than zero
                          description: How long it stays open.
                        timeZone:
                          type: string
                          maxLength: 64
                          description: The schedule's time zone, such as Europe/Oslo. Without it, UTC.
                          x-kubernetes-validations:
                            - rule: self.matches("^[-+_/A-Za-z0-9]+$")
                              message: must be a time zone such as Europe/Oslo
                      description: When scheduled rotations may begin. A request does not wait for it.
                  description: A schedule for the realm's own keys, as opposed to its principals'.
                failover:
                  type: object
                  required:
                    - after
                  properties:
                    after:
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: self.matches("^([0-9]{1,5}d([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,6}h([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,7}m([0-9]{1,9}s)?|[0-9]{1,9}s)$")
                          message: must be a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d
                        - rule: "!self.matches('^(0+[dhms])+$')"
                          message: must be longer than zero
                      description: How long the primary may be down before it is replaced. Less than 10s counts as 10s.
                  description: Replaces a primary that is down, and its volume, from the freshest replica. It needs 2 or more replicas.
                backup:
                  type: object
                  required:
                    - schedule
                    - recipients
                  properties:
                    schedule:
                      type: string
                      maxLength: 128
                      description: When to take a backup, as the five fields of cron, such as "0 3 * * *".
                      x-kubernetes-validations:
                        - rule: self.matches("^[-@*?,#/A-Za-z0-9 \\t]+$")
                          message: must be a cron schedule such as "0 2 * * SAT"
                    timeZone:
                      type: string
                      maxLength: 64
                      description: The schedule's time zone, such as Europe/Oslo. Without it, UTC.
                      x-kubernetes-validations:
                        - rule: self.matches("^[-+_/A-Za-z0-9]+$")
                          message: must be a time zone such as Europe/Oslo
                    recipients:
                      type: array
                      items:
                        type: string
                        maxLength: 2048
                        x-kubernetes-validations:
                          - rule: self.matches("^age1[a-z0-9]+$")
                            message: must be an age public key as age-keygen prints it, such as age1yourpublickey
                      maxItems: 16
                      minItems: 1
                      description: The age public keys to encrypt to. Each one's identity can restore.
                    keep:
                      default: 14
                      type: integer
                      minimum: 1
                      maximum: 10000
                      description: How many backups of this realm are kept.
                    s3:
                      type: object
                      required:
                        - endpoint
                        - bucket
                        - credentialsSecretRef
                      properties:
                        endpoint:
                          type: string
                          maxLength: 300
                          description: The service's URL, without the bucket.
                          x-kubernetes-validations:
                            - rule: self.matches("^https?:\\/\\/([-.A-Za-z0-9]+|\\[[:.0-9A-Fa-f]+\\])(:[0-9]{1,5})?\\/?$")
                              message: must be a URL without a path, such as https://s3.example.com or http://minio.storage.svc:9000
                        region:
                          default: us-east-1
                          type: string
                          maxLength: 64
                          description: The region that requests are signed for.
                          x-kubernetes-validations:
                            - rule: self.matches("^[-_A-Za-z0-9]+$")
                              message: must be a region such as eu-north-1
                        bucket:
                          type: string
                          maxLength: 255
                          description: A bucket that exists.
                          x-kubernetes-validations:
                            - rule: self.matches("^[A-Za-z0-9][-._A-Za-z0-9]*$")
                              message: must be a bucket's name, such as backups
                        prefix:
                          type: string
                          maxLength: 512
                          description: What each object's key begins with. End it in / for a folder.
                          x-kubernetes-validations:
                            - rule: self.matches("^([-_A-Za-z0-9][-._A-Za-z0-9]*\\/)*[-._A-Za-z0-9]*$")
                              message: must be a path of letters, digits, -, _ and . with no / at its start, such as prod/kerberos/
                        credentialsSecretRef:
                          type: object
                          required:
                            - name
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              description: A Secret in this namespace.
                              x-kubernetes-validations:
                                - rule: self.matches("^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
                                  message: must be a lower-case name of letters, digits, - and ., such as shop or db.example.com
                          description: Has the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. No other credentials are ever used.
                        caSecretRef:
                          type: object
                          required:
                            - name
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              description: A Secret in this namespace.
                              x-kubernetes-validations:
                                - rule: self.matches("^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
                                  message: must be a lower-case name of letters, digits, - and ., such as shop or db.example.com
                            key:
                              default: ca.crt
                              type: string
                              maxLength: 253
                              description: The key in its data.
                              x-kubernetes-validations:
                                - rule: self.matches("^\\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$")
                                  message: must be a key of letters, digits, -, _ and ., such as app.keytab or db_password
                          description: The certificates, as PEM, that sign the service's. Without it, Node's built-in roots.
                      description: A bucket of an S3-compatible service.
                    persistentVolumeClaim:
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          description: A PersistentVolumeClaim in this namespace.
                          x-kubernetes-validations:
                            - rule: self.matches("^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
                              message: must be a lower-case name of letters, digits, - and ., such as shop or db.example.com
                      description: A volume of yours, which a pod mounts for the time of each backup.
                  x-kubernetes-validations:
                    - rule: has(self.s3) != has(self.persistentVolumeClaim)
                      message: must have exactly one of s3 and persistentVolumeClaim
                  description: Scheduled, encrypted backups of the database and the realm Secret.
                trusts:
                  type: array
                  items:
                    type: object
                    required:
                      - realm
                      - kdcs
                      - passwordSecretRef
                    properties:
                      realm:
                        type: string
                        maxLength: 128
                        description: The other realm.
                        x-kubernetes-validations:
                          - rule: self.matches("^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$")
                            message: must be a realm's name of letters, digits, -, _ and ., such as EXAMPLE.COM
                      kdcs:
                        type: array
                        items:
                          type: string
                          maxLength: 260
                          x-kubernetes-validations:
                            - rule: self.matches("^([-.A-Za-z0-9]+|\\[[:.0-9A-Fa-f]+\\])(:[0-9]{1,5})?$")
                              message: must be a host with an optional port, such as kdc.example.com, 192.0.2.1:88 or [2001:db8::1]:88
                        maxItems: 16
                        minItems: 1
                        description: Its KDCs, as host or host:port.
                      allow:
                        default: TheirClients
                        type: string
                        enum:
                          - TheirClients
                          - OurClients
                          - Both
                        description: Whose clients may use the other side's services.
                      passwordSecretRef:
                        type: object
                        required:
                          - name
                          - key
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            description: A Secret in this namespace.
                            x-kubernetes-validations:
                              - rule: self.matches("^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
                                message: must be a lower-case name of letters, digits, - and ., such as shop or db.example.com
                          key:
                            type: string
                            maxLength: 253
                            description: The key in its data. One trailing line end in the value is dropped.
                            x-kubernetes-validations:
                              - rule: self.matches("^\\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$")
                                message: must be a key of letters, digits, -, _ and ., such as app.keytab or db_password
                        description: The password that both realms give the trust.
                      pac:
                        type: boolean
                        description: Whether our clients' tickets for that realm have a PAC. false sets no_auth_data_required on krbtgt/THEIRS@OURS, as a trust with Active Directory needs. Without it, a new trust's tickets have a PAC, and an existing trust stays as it is.
                  maxItems: 32
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - realm
                  description: Trusts with other realms.
                clientConfig:
                  type: object
                  properties:
                    libdefaults:
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 1024
                        x-kubernetes-validations:
                          - rule: self.matches("^[^\\x00-\\x1f\\x7f]*$")
                            message: must be one line without tabs or other control characters, such as DEFAULT
                      maxProperties: 256
                      description: Settings for [libdefaults]. They replace generated ones of the same name.
                    domainRealm:
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 1024
                        x-kubernetes-validations:
                          - rule: self.matches("^[^\\x00-\\x1f\\x7f]*$")
                            message: must be one line without tabs or other control characters, such as DEFAULT
                      maxProperties: 256
                      description: Hosts and domains for [domain_realm], each with its realm.
                    authToLocal:
                      type: array
                      items:
                        type: string
                        maxLength: 1024
                        x-kubernetes-validations:
                          - rule: self.matches("^[^\\x00-\\x1f\\x7f]*$")
                            message: must be one line without tabs or other control characters, such as DEFAULT
                      maxItems: 64
                      description: This realm's auth_to_local rules, which map principals to local names. The first that matches applies.
                    capaths:
                      type: object
                      additionalProperties:
                        type: array
                        items:
                          type: string
                          maxLength: 128
                          x-kubernetes-validations:
                            - rule: self.matches("^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$")
                              message: must be a realm's name of letters, digits, -, _ and ., such as EXAMPLE.COM
                        maxItems: 8
                        minItems: 1
                      maxProperties: 64
                      description: Realms that are reached through others, each with the realms on the way, the nearest first. A path holds in both directions, and a change replaces the KDC pods.
                    realms:
                      type: object
                      additionalProperties:
                        type: object
                        required:
                          - kdcs
                        properties:
                          kdcs:
                            type: array
                            items:
                              type: string
                              maxLength: 260
                              x-kubernetes-validations:
                                - rule: self.matches("^([-.A-Za-z0-9]+|\\[[:.0-9A-Fa-f]+\\])(:[0-9]{1,5})?$")
                                  message: must be a host with an optional port, such as kdc.example.com, 192.0.2.1:88 or [2001:db8::1]:88
                            maxItems: 16
                            minItems: 1
                            description: Its KDCs, as host or host:port.
                      maxProperties: 64
                      description: Realms that are not in trusts, such as those of capaths, each with its kdcs as host or host:port.
                  description: Merged into the generated krb5.conf.
                external:
                  type: object
                  properties:
                    type:
                      default: LoadBalancer
                      type: string
                      enum:
                        - LoadBalancer
                        - NodePort
                      description: The Service's type.
                    address:
                      type: string
                      maxLength: 253
                      description: The host that outside clients use, with an IPv6 address in brackets. Without it, the load balancer's address.
                      x-kubernetes-validations:
                        - rule: self.matches("^([-.A-Za-z0-9]+|\\[[:.0-9A-Fa-f]+\\])$")
                          message: must be a host without a port, such as kdc.example.com, 192.0.2.1 or [2001:db8::1]
                    annotations:
                      type: object
                      additionalProperties:
                        type: string
                      description: Annotations for the Service.
                    protocols:
                      type: array
                      items:
                        type: string
                        enum:
                          - TCP
                          - UDP
                      maxItems: 2
                      x-kubernetes-validations:
                        - rule: size(self) == 1 || (size(self) == 2 && self[0] != self[1])
                          message: must be TCP, UDP or both, each once
                      description: The protocols of the Service's ports. Without it, both.
                    nodePorts:
                      type: object
                      properties:
                        kdc:
                          type: integer
                          minimum: 1
                          maximum: 65535
                          description: The node port for logins.
                        kpasswd:
                          type: integer
                          minimum: 1
                          maximum: 65535
                          description: The node port for password changes.
                      x-kubernetes-validations:
                        - rule: "!has(self.kdc) || !has(self.kpasswd) || self.kdc != self.kpasswd"
                          message: must give kdc and kpasswd different ports
                      description: Fixed node ports. Without one, the cluster allocates it, or it stays as it is.
                    sessionAffinity:
                      type: string
                      enum:
                        - ClientIP
                        - None
                      description: Whether a client stays with one KDC. Without it, ClientIP.
                    externalTrafficPolicy:
                      type: string
                      enum:
                        - Cluster
                        - Local
                      description: Local keeps the clients' addresses, and answers only on nodes that have a KDC. Without it, Cluster.
                    loadBalancerClass:
                      type: string
                      maxLength: 317
                      description: The load balancer's implementation. A change replaces the Service, and with it the load balancer.
                      x-kubernetes-validations:
                        - rule: self.matches("^[-._/A-Za-z0-9]+$")
                          message: must be a name such as service.k8s.aws/nlb
                    loadBalancerIP:
                      type: string
                      maxLength: 45
                      description: The address to ask the load balancer for.
                      x-kubernetes-validations:
                        - rule: self.matches("^[.:0-9A-Fa-f]+$")
                          message: must be an IP address without brackets, such as 192.0.2.1 or 2001:db8::1
                    loadBalancerSourceRanges:
                      type: array
                      items:
                        type: string
                      maxItems: 256
                      description: The networks that may connect.
                  x-kubernetes-validations:
                    - rule: self.type == 'LoadBalancer' || !(has(self.loadBalancerClass) || has(self.loadBalancerIP))
                      message: must have the type LoadBalancer to set loadBalancerClass or loadBalancerIP
                  description: A Service and a krb5.conf for clients outside the cluster.
                image:
                  type: string
                  maxLength: 512
                  description: The KDC's image. Without it, the operator's --kdc-image.
                  x-kubernetes-validations:
                    - rule: self.matches("^\\S+$")
                      message: must be an image reference such as registry.example.com/krb-kdc:0.1.0
                pod:
                  type: object
                  properties:
                    resources:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      description: Requests and limits for each container. Without them, requests of 10m and 32Mi, if the namespace admits those.
                    nodeSelector:
                      type: object
                      additionalProperties:
                        type: string
                      description: Labels that the node must have.
                    tolerations:
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      description: The pods' tolerations.
                    affinity:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      description: The pods' affinity.
                    labels:
                      type: object
                      additionalProperties:
                        type: string
                      description: More labels for the pods.
                    annotations:
                      type: object
                      additionalProperties:
                        type: string
                      description: More annotations for the pods.
                    imagePullSecrets:
                      type: array
                      items:
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            description: A Secret in this namespace.
                            anyOf:
                              - enum:
                                  - a lower-case name of letters, digits, - and ., such as shop or db.example.com
                              - pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            not:
                              enum:
                                - a lower-case name of letters, digits, - and ., such as shop or db.example.com
                      description: Credentials for the image's registry.
                    priorityClassName:
                      type: string
                      description: The pods' PriorityClass.
                    securityContext:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      description: Merged over the pods' default security context.
                  description: Settings for the KDC pods.
                inheritedMetadata:
                  type: object
                  properties:
                    labels:
                      type: object
                      additionalProperties:
                        type: string
                      description: More labels.
                    annotations:
                      type: object
                      additionalProperties:
                        type: string
                      description: More annotations.
                  description: For every object that is made for this server, its pods, volume claims and realm Secret included.
                suspend:
                  default: false
                  type: boolean
                  description: While true, the operator changes neither this server nor its principals.
              description: "An MIT Kerberos realm: its KDCs, and who may have principals in it."
            status:
              type: object
              properties:
                processed:
                  type: boolean
                  description: True exactly when Ready.
                error:
                  type: string
                  description: The Ready condition's message while it is False.
                observedGeneration:
                  type: integer
                  description: The generation that this status describes.
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether it holds.
                      reason:
                        type: string
                        description: The cause, as one word.
                      message:
                        type: string
                        description: The cause and the remedy.
                      lastTransitionTime:
                        type: string
                        description: When the status last changed.
                      observedGeneration:
                        type: integer
                        description: The generation that it describes.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  description: Ready is always there. Reconciling and Stalled (a person must act) are there only while true.
                replicas:
                  type: integer
                  description: The number of KDC pods.
                readyReplicas:
                  type: integer
                  description: The number of KDC pods that serve logins.
                selector:
                  type: string
                  description: The KDC pods' label selector, for the scale subresource.
                address:
                  type: string
                  description: The DNS name of the realm's Service.
                rotation:
                  type: object
                  properties:
                    phase:
                      type: string
                      enum:
                        - Idle
                        - Staged
                      description: Staged from the first step of a rotation or a rekey until its last.
                    message:
                      type: string
                      description: What a rotation waits for, or what keeps an old generation.
                    generation:
                      type: integer
                      description: The generation of the realm Secret that is in use. The first is 1.
                    olderGenerations:
                      type: array
                      items:
                        type: integer
                      description: The earlier ones that something still depends on.
                    lastTime:
                      type: string
                      description: When a rotation or a rekey last changed the realm's keys.
                    nextTime:
                      type: string
                      description: When the next scheduled rotation begins.
                    lastHandledRotate:
                      type: string
                      description: The last text of the rotate annotation that was taken up.
                    lastHandledRekey:
                      type: string
                      description: The last text of the rekey annotation that was taken up.
                    exposed:
                      type: object
                      required:
                        - count
                        - principals
                      properties:
                        count:
                          type: integer
                          description: How many there are.
                        principals:
                          type: array
                          items:
                            type: object
                            required:
                              - name
                              - kind
                            properties:
                              name:
                                type: string
                                description: The principal.
                              kind:
                                type: string
                                enum:
                                  - StaticPassword
                                  - Person
                                  - HandMade
                                  - Trust
                                description: Why the operator cannot change its key.
                              namespace:
                                type: string
                                description: The namespace that owns it, if one does.
                          description: The first 200, by name.
                      description: "After a rekey: the principals whose keys only a person can change, until that is done."
                  description: The state of the realm's own keys.
                failover:
                  type: object
                  properties:
                    downSince:
                      type: string
                      description: Since when the primary has been down.
                    message:
                      type: string
                      description: "While it is down: when it is replaced, or why it is not."
                    lastTime:
                      type: string
                      description: When the last failover began.
                    replacing:
                      type: object
                      properties:
                        podUid:
                          type: string
                          description: The pod's UID.
                        claimUid:
                          type: string
                          description: The claim's UID.
                      description: The old primary's pod and volume claim, until its successor has been seeded.
                    avoidedNode:
                      type: string
                      description: The old primary's node, which its successor stays off.
                    unproven:
                      type: boolean
                      description: True until the new primary has run for failover.after. No other failover begins meanwhile.
                  description: The state of failover, while spec.failover is set.
                backup:
                  type: object
                  properties:
                    lastSuccessTime:
                      type: string
                      description: When the last backup that was stored was taken.
                    lastName:
                      type: string
                      description: Its name, as restore --from takes it.
                    nextTime:
                      type: string
                      description: When the next backup is due. It stays in the past until that is stored.
                    message:
                      type: string
                      description: Why a backup that is due is not stored, or why old ones were not deleted.
                    settingsHash:
                      type: string
                      description: Identifies the destination and the recipients. A change of either makes a backup due.
                  description: The state of scheduled backups, while spec.backup is set.
                warnings:
                  type: array
                  items:
                    type: string
                  description: What in the spec is accepted, but is likely to be a mistake.
                unclaimed:
                  type: object
                  required:
                    - count
                    - principals
                  properties:
                    count:
                      type: integer
                      description: How many there are.
                    principals:
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - namespace
                        properties:
                          name:
                            type: string
                            description: The principal's name.
                          namespace:
                            type: string
                            description: The namespace that it belongs to.
                      description: The first 20.
                  description: "Enabled principals that no Principals asks for: retained or restored ones, and those whose object has vanished."
              description: What the operator last saw.
