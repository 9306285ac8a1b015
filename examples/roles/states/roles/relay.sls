{{ opts['root_dir'] }}/etc/relay.conf:
  file.managed:
    - makedirs: True
    - contents: pins = 17 27
