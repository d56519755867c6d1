apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: panemine
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # a broker outage must not block a node's drain
  selector:
    matchLabels:
      app.kubernetes.io/name: panemine
