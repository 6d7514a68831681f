# Only for Prometheus, which must also find the workers that are not ready.
apiVersion: v1
kind: Service
metadata:
  name: streamgeo
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/component: worker
  ports:
    - {name: metrics, port: 8000, targetPort: metrics}
