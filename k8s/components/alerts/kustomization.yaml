# Alert rules for every join that Prometheus scrapes, so one copy a cluster is
# enough. Needs the Prometheus operator.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - rules.yaml
