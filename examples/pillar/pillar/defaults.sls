app:
  port: 8000
  log: info

mine_functions:
  address:
    - mine_function: grains.get
    - fqdn
