# For Prometheus to find the pods: queries travel over Kafka, not through here.
apiVersion: v1
kind: Service
metadata:
  name: panemine
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a pod that isn't ready is the one to watch
  ports:
    - name: metrics
      port: 9108
      targetPort: metrics
