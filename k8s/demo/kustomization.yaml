# The base's workers, with a three-node NATS cluster and a feeder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: jetjoin-demo

resources:
  - namespace.yaml
  - ../base
  - nats.yaml
  - feeder.yaml

configMapGenerator:
  - name: jetjoin-join
    behavior: replace
    files: [join.yaml]
  - name: nats
    files: [nats.conf]

secretGenerator:
  - name: jetjoin-login
    literals: [NATS_USER=jetjoin, NATS_PASSWORD=only-for-the-demo]
