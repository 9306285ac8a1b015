{{ opts['root_dir'] }}/etc/motd:
  file.managed:
    - makedirs: True
    - contents: {{ pillar['motd'] }}
