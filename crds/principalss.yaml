# Generated from src/api by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: principalss.krb-operator.novakov-alexey.github.io
  annotations:
    krb-operator.novakov-alexey.github.io/crd-revision: "7"
spec:
  group: krb-operator.novakov-alexey.github.io
  scope: Namespaced
  names:
    kind: Principals
    listKind: PrincipalsList
    plural: principalss
    singular: principals
    categories:
      - kerberos
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Server
          type: string
          jsonPath: .status.server
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Principals
          type: integer
          jsonPath: .status.totalPrincipalCount
        - name: Rotation
          type: string
          jsonPath: .status.rotation.phase
        - name: Next rotation
          type: string
          jsonPath: .status.rotation.nextTime
          priority: 1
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
          description: Kerberos principals in a server's realm, published as keytab Secrets.
          properties:
            spec:
              type: object
              properties:
                serverRef:
                  type: object
                  required:
                    - name
                  properties:
                    kind:
                      type: string
                      enum:
                        - KrbServer
                        - ExternalKdc
                      description: The server's kind. Without it, KrbServer.
                    name:
                      type: string
                      maxLength: 63
                      description: Its name.
                      x-kubernetes-validations:
                        - rule: self.matches("^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")
                          message: must be a lower-case name of letters, digits and -, such as shop or kafka-2
                    namespace:
                      type: string
                      maxLength: 63
                      description: Its namespace. Without it, this one. Another needs a grant.
                      x-kubernetes-validations:
                        - rule: self.matches("^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")
                          message: must be a lower-case name of letters, digits and -, such as shop or kafka-2
                  description: The server. Without it, the KrbServer in this namespace that the label krb-operator.novakov-alexey.github.io/server names. With neither, the operator's default server.
                deletionPolicy:
                  default: Delete
                  type: string
                  enum:
                    - Retain
                    - Delete
                  description: Delete revokes the principals and removes the Secrets when this object is deleted. Retain keeps both working.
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
                      default: 5m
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
                  description: Rotation of random keys whose password is not published. What it leaves out comes from the server's defaults.rotation.
                secretTemplate:
                  default: {}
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
                    krb5ConfKey:
                      default: krb5.conf
                      type: string
                      maxLength: 253
                      description: The key for krb5.conf. An empty one leaves it out.
                      x-kubernetes-validations:
                        - rule: self.matches("^(\\.?[-_A-Za-z0-9][-._A-Za-z0-9]*)?$")
                          message: must be empty, or a key of letters, digits, -, _ and ., such as krb5.conf
                  description: What every Secret of this object gets.
                suspend:
                  default: false
                  type: boolean
                  description: While true, edits are not acted on, and what is published stays.
                list:
                  default: []
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        maxLength: 384
                        x-kubernetes-validations:
                          - rule: self.matches('^[A-Za-z0-9._:$+][-A-Za-z0-9._:$+]*(/[A-Za-z0-9._:$+][-A-Za-z0-9._:$+]*)*(@[-._A-Za-z0-9]+)?$')
                            message: "a name is components of letters, digits and . _ - : $ +, none empty or starting with -, joined by /, such as alice or HTTP/web.example.com"
                          - rule: size(self) <= 255 || (self.indexOf('@') > 0 && self.indexOf('@') <= 255)
                            message: a name is at most 255 bytes
                        description: The principal's name. It may end in @ and the server's own realm.
                      password:
                        type: object
                        properties:
                          type:
                            type: string
                            enum:
                              - random
                              - static
                              - initial
                            description: "random is the default, and static when there is a value or valueFrom. initial is a person's first password: it is published without a keytab, and can be changed with kpasswd."
                          value:
                            type: string
                            minLength: 1
                            maxLength: 512
                            description: "The static password: 1 to 512 bytes, no control characters. Anyone who can read this object can read it."
                          valueFrom:
                            type: object
                            required:
                              - secretKeyRef
                            properties:
                              secretKeyRef:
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
                                description: The Secret and key that hold it.
                            description: The static password, from a Secret.
                        x-kubernetes-validations:
                          - rule: "!(has(self.value) && has(self.valueFrom))"
                            message: give value or valueFrom, not both
                          - rule: "!has(self.type) || self.type != 'static' || has(self.value) || has(self.valueFrom)"
                            message: a static password needs value or valueFrom
                          - rule: "!has(self.value) || (size(bytes(self.value)) <= 512 && !self.value.matches('\\\\p{Cc}'))"
                            message: a password is 1 to 512 bytes without control characters
                        description: Where its key comes from. Without it, the key is random.
                      keytab:
                        default: krb5.keytab
                        type: string
                        maxLength: 253
                        x-kubernetes-validations:
                          - rule: self.matches("^\\.?([-\\w][-.\\w]*|([-\\w][-.\\w]*)?\\{pod\\}[-.\\w]*)$")
                            message: must be a key of letters, digits, -, _ and ., with no placeholder but one {pod}, such as app.keytab or krb5.keytab
                          - rule: size(self) <= 128 || !self.contains('{pod}')
                            message: must be at most 128 characters with {pod}, to leave room for a pod's name
                        description: The keytab's key in the Secret. Entries may share one. With {pod}, each pod of hosts.statefulSets gets its own, with that pod's key and those of the other hosts.
                      secret:
                        type: object
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            description: The Secret's name. Without it, this object's. Entries may share one.
                            x-kubernetes-validations:
                              - rule: self.matches("^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
                                message: must be a lower-case name of letters, digits, - and ., such as shop or db.example.com
                          type:
                            default: Keytab
                            type: string
                            enum:
                              - Keytab
                              - KeytabAndPassword
                            description: KeytabAndPassword also publishes the password.
                          passwordKey:
                            type: string
                            maxLength: 253
                            description: The password's key. Without it, the name, with _ for what a key cannot hold.
                            x-kubernetes-validations:
                              - rule: self.matches("^\\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$")
                                message: must be a key of letters, digits, -, _ and ., such as app.keytab or db_password
                        description: The Secret that the keytab goes into.
                      service:
                        type: boolean
                        description: True unless the password is initial. With false, nobody gets tickets for it, so nobody can guess its password offline.
                      disabled:
                        type: boolean
                        description: With true, it cannot log in and nobody gets tickets for it, while its keys and its Secret stay. One true among the entries that share it is enough.
                      pac:
                        type: boolean
                        description: Whether tickets for it have a PAC, which gokrb5 and a standalone Samba refuse. Without it, false, but a principal from release 1 keeps its PAC if the server has trusts. One true among the entries that share it is enough.
                      expires:
                        type: string
                        maxLength: 40
                        description: From then on it cannot log in and nobody gets tickets for it. A date means its start in UTC. The earliest among the entries that share it applies.
                        x-kubernetes-validations:
                          - rule: self.matches("^[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9]{2}:[0-9]{2}:[0-9]{2}(\\.[0-9]+)?(Z|[-+][0-9]{2}:[0-9]{2}))?$")
                            message: must be a date or a time with its zone, such as 2027-06-30 or 2027-06-30T00:00:00Z
                      tickets:
                        type: object
                        properties:
                          maxLifetime:
                            type: string
                            maxLength: 32
                            x-kubernetes-validations:
                              - rule: self.matches("^([0-9]{1,5}d([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,6}h([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,7}m([0-9]{1,9}s)?|[0-9]{1,9}s)$")
                                message: must be a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d
                              - rule: "!self.matches('^(0+[dhms])+$')"
                                message: must be longer than zero
                            description: The longest life of a ticket.
                          maxRenewableLifetime:
                            type: string
                            maxLength: 32
                            description: How long a ticket can be renewed. With 0s, not at all.
                            x-kubernetes-validations:
                              - rule: self.matches("^([0-9]{1,5}d([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,6}h([0-9]{1,7}m)?([0-9]{1,9}s)?|[0-9]{1,7}m([0-9]{1,9}s)?|[0-9]{1,9}s)$")
                                message: must be a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d
                          forwardable:
                            type: boolean
                            description: With false, no ticket can be handed on to a service.
                        description: Limits on its tickets and on those for it. They can only lower the realm's. The strictest among the entries that share it apply.
                      okAsDelegate:
                        type: boolean
                        description: With true, clients may hand their tickets to this service. It needs a grant with allowDelegation, and true in every entry that shares it.
                      hosts:
                        type: object
                        properties:
                          services:
                            type: array
                            items:
                              type: object
                              required:
                                - name
                              properties:
                                name:
                                  type: string
                                  maxLength: 63
                                  description: A Service in this namespace. It need not exist.
                                  anyOf:
                                    - enum:
                                        - a lower-case name of letters, digits and -, such as shop or kafka-2
                                    - pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  not:
                                    enum:
                                      - a lower-case name of letters, digits and -, such as shop or kafka-2
                                shortNames:
                                  default: false
                                  type: boolean
                                  description: Also NAME, NAME.NAMESPACE and NAME.NAMESPACE.svc.
                            maxItems: 100
                            description: Each stands for NAME.NAMESPACE.svc.DOMAIN.
                          statefulSets:
                            type: array
                            items:
                              type: object
                              required:
                                - name
                              properties:
                                name:
                                  type: string
                                  maxLength: 63
                                  description: A StatefulSet in this namespace.
                                  anyOf:
                                    - enum:
                                        - a lower-case name of letters, digits and -, such as shop or kafka-2
                                    - pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  not:
                                    enum:
                                      - a lower-case name of letters, digits and -, such as shop or kafka-2
                                minReplicas:
                                  type: integer
                                  minimum: 0
                                  maximum: 1000
                                  description: At least this many pods get a principal, so that new pods find their keys.
                                serviceName:
                                  type: string
                                  maxLength: 63
                                  description: The pods' subdomain. Without it, the StatefulSet's own.
                                  anyOf:
                                    - enum:
                                        - a lower-case name of letters, digits and -, such as shop or kafka-2
                                    - pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  not:
                                    enum:
                                      - a lower-case name of letters, digits and -, such as shop or kafka-2
                            maxItems: 100
                            description: Each stands for the full names of its pods. With both optional fields the StatefulSet need not exist.
                          names:
                            type: array
                            items:
                              type: string
                              maxLength: 253
                              anyOf:
                                - enum:
                                    - a lower-case name of letters, digits, - and ., such as shop or db.example.com
                                - pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              not:
                                enum:
                                  - a lower-case name of letters, digits, - and ., such as shop or db.example.com
                            maxItems: 1000
                            description: Other host names, in lower case.
                        description: Makes the entry stand for NAME/HOST, for each of these hosts.
                    x-kubernetes-validations:
                      - rule: "!has(self.keytab) || !self.keytab.contains('{pod}') || (has(self.hosts) && has(self.hosts.statefulSets) && size(self.hosts.statefulSets) > 0)"
                        message: must have hosts.statefulSets, whose pods the {pod} in its keytab stands for
                  maxItems: 1000
                  description: The principals, up to 1,000 entries.
              description: Kerberos principals, and the Secrets that hold their keytabs.
              default: {}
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
                server:
                  type: string
                  description: The server, as namespace/name.
                serverKind:
                  type: string
                  description: The server's kind. It is here only if that is not KrbServer.
                boundServer:
                  type: string
                  description: "For an object that names no server: the one that its keys came from, as [KIND/]NAMESPACE/NAME. It stays there whatever the default becomes."
                clientImage:
                  type: string
                  description: The server's image, which has the kinit that the command check runs.
                totalPrincipalCount:
                  type: integer
                  description: The number of distinct principals asked for.
                lastPrincipalCount:
                  type: integer
                  description: The number created or changed by the last pass that changed any.
                problems:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - reason
                      - message
                    properties:
                      name:
                        type: string
                        description: The entry's name.
                      reason:
                        type: string
                        description: The cause, as one word.
                      message:
                        type: string
                        description: The cause and the remedy.
                  description: The first 20 entries that failed.
                warnings:
                  type: array
                  items:
                    type: string
                  description: What in the spec is accepted, but is likely to be a mistake.
                rotation:
                  type: object
                  properties:
                    phase:
                      type: string
                      enum:
                        - Idle
                        - Staged
                      description: Staged from the first step of a rotation until the KDC's last switch.
                    message:
                      type: string
                      description: What a staged rotation waits for, and which entries rotation and rekey skip.
                    lastTime:
                      type: string
                      description: When a rotation or a rekey last changed a key.
                    nextTime:
                      type: string
                      description: When the next scheduled rotation begins.
                    propagationDelay:
                      type: string
                      description: The delay in force for this object. It is here only if the server has a default.
                    lastHandledRotate:
                      type: string
                      description: The last text of the rotate annotation that was taken up.
                    lastHandledRekey:
                      type: string
                      description: The last text of the rekey annotation that was carried out.
                  description: The progress of rotation.
              description: What the operator last saw.
