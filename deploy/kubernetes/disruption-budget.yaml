apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: streamgeo-worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # or a Kafka outage would block every drain
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
