{# On a real device this is `/`. #}
{% set root = opts['root_dir'] %}

motd:
  file.managed:
    - name: {{ root }}/etc/motd
    - makedirs: True
    - contents: This is {{ grains['id'] }}, at {{ pillar['site'] }}.
