{{ opts['root_dir'] }}/etc/app.json:
  file.serialize:
    - serializer: json
    - makedirs: True
    - mode: 600
    - dataset:
        app: {{ pillar['app'] | json }}
        gateways: {{ salt['mine.get']('roles:gateway', 'address', 'grain') | json }}
