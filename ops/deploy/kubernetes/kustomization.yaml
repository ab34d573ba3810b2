apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - settings.yaml
  - api.yaml
  - flower.yaml
  - catalog.yaml
  - pool-default.yaml
  - pool-io.yaml
images:
  # Your image, which adds your skills to Stretto's.
  - {name: stretto, newName: registry.example.com/my-skills, newTag: "1"}
