{{ opts['root_dir'] }}/etc/camera.conf:
  file.managed:
    - makedirs: True
    - contents: {{ pillar['camera']['fps'] }} fps to {{ pillar['camera']['upload'] }}
