{{ opts['root_dir'] }}/etc/motd:
  file.managed:
    - makedirs: True
    - contents: {{ grains['id'] }} has the roles {{ grains['roles'] | join(', ') }} and {{ grains['cores'] }} cores.
