include:
  - secrets

app:
  port: 443
