# docs/deploy.md has the steps. The Secret `panemine` is yours to create: none is kept here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - disruption-budget.yaml
  - service.yaml

# patches: [{ path: page.yaml }]

labels:
  - pairs:
      app.kubernetes.io/name: panemine
    includeSelectors: true

images:
  - name: panemine
    newName: registry.example.com/panemine
    newTag: 0.1.0

# The generated name follows the content, so a change of settings rolls the pods.
configMapGenerator:
  - name: panemine
    files:
      - panemine.toml
