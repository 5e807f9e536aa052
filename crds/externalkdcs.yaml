# Generated from src/api by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: externalkdcs.krb-operator.novakov-alexey.github.io
  annotations:
    krb-operator.novakov-alexey.github.io/crd-revision: "7"
spec:
  group: krb-operator.novakov-alexey.github.io
  scope: Namespaced
  names:
    kind: ExternalKdc
    listKind: ExternalKdcList
    plural: externalkdcs
    singular: externalkdc
    categories:
      - kerberos
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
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
          description: "A realm that someone else runs: an MIT KDC, or Active Directory."
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - realm
                - kdcs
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
                mit:
                  type: object
                  required:
                    - adminServer
                    - adminPrincipal
                  properties:
                    adminServer:
                      type: string
                      maxLength: 260
                      description: Where kadmind listens, as host or host:port.
                      x-kubernetes-validations:
                        - rule: self.matches("^([-.A-Za-z0-9]+|\\[[:.0-9A-Fa-f]+\\])(:[0-9]{1,5})?$")
                          message: must be a host with an optional port, such as kdc.example.com, 192.0.2.1:88 or [2001:db8::1]:88
                    adminPrincipal:
                      type: string
                      maxLength: 384
                      description: The principal that the operator acts as. It needs the rights admci on the names that tenants may have.
                      x-kubernetes-validations:
                        - rule: self.matches("^[A-Za-z0-9._:$+][-A-Za-z0-9._:$+]*(\\/[A-Za-z0-9._:$+][-A-Za-z0-9._:$+]*)*(@[-._A-Za-z0-9]+)?$")
                          message: must be a principal's name, such as k8s/admin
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
                      description: Its password.
                    keytabSecretRef:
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
                          description: The key in its data.
                          x-kubernetes-validations:
                            - rule: self.matches("^\\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$")
                              message: must be a key of letters, digits, -, _ and ., such as app.keytab or db_password
                      description: Its keytab, in place of a password.
                    policy:
                      type: string
                      maxLength: 128
                      description: The password policy for new principals. Without it, the KDC's choice.
                      x-kubernetes-validations:
                        - rule: self.matches("^[A-Za-z0-9_][-._A-Za-z0-9]*$")
                          message: must be a policy's name of letters, digits, -, _ and ., such as services
                  x-kubernetes-validations:
                    - rule: has(self.passwordSecretRef) != has(self.keytabSecretRef)
                      message: must have either passwordSecretRef or keytabSecretRef
                  description: For an MIT KDC. Whether this or activeDirectory is set is immutable.
                activeDirectory:
                  type: object
                  required:
                    - urls
                    - bindSecretRef
                    - organizationalUnit
                  properties:
                    urls:
                      type: array
                      items:
                        type: string
                        maxLength: 270
                        x-kubernetes-validations:
                          - rule: self.matches("^ldaps:\\/\\/([-.A-Za-z0-9]+|\\[[:.0-9A-Fa-f]+\\])(:[0-9]{1,5})?\\/?$")
                            message: must be ldaps:// and a host with an optional port, such as ldaps://dc1.corp.example
                      maxItems: 16
                      minItems: 1
                      description: The domain controllers. The operator stays with the first that answers, until that one fails.
                    caSecretRef:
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
                          description: The key in its data.
                          x-kubernetes-validations:
                            - rule: self.matches("^\\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$")
                              message: must be a key of letters, digits, -, _ and ., such as app.keytab or db_password
                      description: The certificates, as PEM, that sign the domain controllers'. Without it, Node's built-in roots.
                    bindSecretRef:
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
                      description: The account that the operator acts as, under the keys username and password.
                    organizationalUnit:
                      type: string
                      maxLength: 1024
                      description: Where the operator makes its accounts, as a distinguished name.
                      x-kubernetes-validations:
                        - rule: self.matches("^[A-Za-z]+=[^\\n\\r\\t]+$")
                          message: must be a distinguished name such as OU=k8s,DC=corp,DC=example
                  description: For Active Directory.
                requestsPerSecond:
                  default: 500
                  type: integer
                  minimum: 1
                  maximum: 10000
                  description: The most kadmin commands, LDAP operations and logins that the operator sends in a second.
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
                deletionPolicy:
                  default: Retain
                  type: string
                  enum:
                    - Retain
                    - Delete
                  description: Retain keeps the realm Secret and the list of principals when this object is deleted. Delete removes them. Neither deletes anything in the KDC.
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
                      description: The longest life that the KDC gives a ticket. A replaced key stays in keytabs for so long.
                  description: What the KDC allows.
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
                  description: One or two AES types. On an MIT KDC they are used as in a KrbServer. In Active Directory every key has all of them, and only the SHA-1 types exist.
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
                  description: Names that are disabled whoever asks, as patterns like a grant's. Their keys stay, and taking a name out enables it again. In Active Directory they match in any case.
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
                image:
                  type: string
                  maxLength: 512
                  description: The image of the pod that runs kadmin and kinit. Without it, the operator's --kdc-image.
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
                  description: Settings for that pod.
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
                  description: For every object that is made for this server, its pod and realm Secret included.
                suspend:
                  default: false
                  type: boolean
                  description: While true, the operator changes neither this server nor its principals.
              description: "A realm that someone else runs: how to reach it, and who may have principals in it."
              x-kubernetes-validations:
                - rule: has(self.mit) != has(self.activeDirectory)
                  message: must have either mit or activeDirectory
                - rule: "!has(self.activeDirectory) || self.encryptionTypes.all(name, name.endsWith('-sha1-96'))"
                  message: must have only SHA-1 types in encryptionTypes, since Active Directory has no others
                - rule: has(self.mit) == has(oldSelf.mit)
                  message: the choice of mit or activeDirectory is immutable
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
                address:
                  type: string
                  description: The admin server or the domain controller that the operator writes to.
                realmId:
                  type: string
                  description: What marks a principal in the KDC as this object's. It comes from the realm Secret.
                refusedCredentials:
                  type: object
                  required:
                    - version
                    - attempts
                    - lastTime
                  properties:
                    version:
                      type: string
                      description: Names the account, and the version of the Secret that has its credentials.
                    attempts:
                      type: integer
                      description: How often they were tried.
                    lastTime:
                      type: string
                      description: When they were last tried.
                  description: Credentials that the KDC called wrong. They are kept here so that a restart does not try them again.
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
