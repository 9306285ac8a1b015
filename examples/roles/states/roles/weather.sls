{{ opts['root_dir'] }}/etc/weather.conf:
  file.managed:
    - makedirs: True
    - contents: station = {{ grains['station'] }}
