apiVersion: apps/v1
kind: Deployment
metadata:
  name: panemine
spec:
  replicas: 2 # an owner and a standby; with parallel or per_key, both read
  minReadySeconds: 10
  strategy:
    # A standby is ready, so each new pod is up before an old one stops.
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: panemine
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9108"
    spec:
      terminationGracePeriodSeconds: 45 # a clean stop commits and leaves the group within 20 s
      automountServiceAccountToken: false
      enableServiceLinks: false # they would be named PANEMINE_..., like settings
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: panemine
      containers:
        - name: worker
          image: panemine
          ports:
            - name: metrics
              containerPort: 9108
          env:
            - name: PANEMINE_KAFKA__SASL_USERNAME
              valueFrom:
                secretKeyRef: { name: panemine, key: username }
            - name: PANEMINE_KAFKA__SASL_PASSWORD
              valueFrom:
                secretKeyRef: { name: panemine, key: password }
          startupProbe: # until the port opens, which is after the weights and the catalog are read
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: # no CPU limit: a query takes every idle core, for a moment
            requests: { cpu: "1", memory: 3Gi }
            limits: { memory: 5Gi } # room for six runaway queries at once
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: settings, mountPath: /etc/panemine, readOnly: true }
            - { name: secret, mountPath: /var/run/secrets/panemine, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: settings
          configMap: { name: panemine }
        - name: secret # for certificates and keys
          secret: { secretName: panemine, defaultMode: 288 } # 0440
        - name: tmp
          emptyDir: { sizeLimit: 256Mi }
