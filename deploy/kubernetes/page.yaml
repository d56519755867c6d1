# Adds `panemine serve` to each pod, on its loopback: kubectl port-forward deployment/panemine 8765
# For other pods to call it, add `--host 0.0.0.0`, a PANEMINE_TOKEN from the Secret, and a Service.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: panemine
spec:
  template:
    spec:
      containers:
        - name: worker # stays first, as the one that kubectl means
        - name: page
          image: panemine
          args: [serve]
          env:
            - name: PANEMINE_KAFKA__SASL_USERNAME
              valueFrom:
                secretKeyRef: { name: panemine, key: username }
            - name: PANEMINE_KAFKA__SASL_PASSWORD
              valueFrom:
                secretKeyRef: { name: panemine, key: password }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 2Gi } # it holds each schedule's newest result
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: settings, mountPath: /etc/panemine, readOnly: true }
            - { name: secret, mountPath: /var/run/secrets/panemine, readOnly: true }
