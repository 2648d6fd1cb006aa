# The workers of one join or several. Bring your own NATS, image and join files in an overlay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - disruption-budget.yaml
  - service.yaml

# A generated name ends in a hash of the content, so an edit rolls the fleet.
configMapGenerator:
  - name: jetjoin-join
    files: [join.yaml]
  - name: jetjoin-env
    literals: ["NATS_URL=nats://nats:4222"]
