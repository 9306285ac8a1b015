classes:
  - camera
parameters:
  site: depot
