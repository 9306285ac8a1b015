applications:
  - motd
parameters:
  site: unknown
  motd: Managed by Pinch, at ${site}.
