{{ opts['root_dir'] }}/etc/antenna.conf:
  file.managed:
    - makedirs: True
    - contents: gain = 12
