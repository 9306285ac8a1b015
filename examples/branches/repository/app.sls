{{ opts['root_dir'] }}/etc/release:
  file.managed:
    - makedirs: True
    - source: salt://release
