{% set root = opts['root_dir'] %}

kiosk-config:
  file.managed:
    - name: {{ root }}/etc/kiosk.conf
    - source: salt://kiosk/kiosk.conf.jinja
    - template: jinja
    - makedirs: True

kiosk-reload:
  cmd.run:
    - name: echo "showing {{ pillar['kiosk']['url'] }}"
    - onchanges:
      - file: kiosk-config
