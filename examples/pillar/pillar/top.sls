base:
  '*':
    - defaults
  'roles:gateway':
    - match: grain
    - gateway
