# The status page. Any worker shows the whole fleet.
apiVersion: v1
kind: Service
metadata:
  name: jetjoin-status
spec:
  selector:
    app.kubernetes.io/name: jetjoin
    app.kubernetes.io/component: worker
  ports:
    - {name: http, port: 8080, targetPort: http}
