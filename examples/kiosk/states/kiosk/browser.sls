{% from 'kiosk/map.jinja' import kiosk %}

kiosk-packages:
  pkg.installed:
    - pkgs: [cage, chromium, cron]
    - install_recommends: False

kiosk-user:
  user.present:
    - name: {{ kiosk.user }}
    - groups: [audio, video]
    - optional_groups: [input, render]

kiosk-policy:
  file.serialize:
    - name: /etc/chromium/policies/managed/kiosk.json
    - makedirs: True
    - serializer: json
    - dataset:
        TranslateEnabled: False
        PasswordManagerEnabled: False
        DeveloperToolsAvailability: 2

kiosk-unit:
  file.managed:
    - name: /etc/systemd/system/kiosk.service
    - source: salt://kiosk/files/kiosk.service.jinja
    - template: jinja
    - context:
        kiosk: {{ kiosk | json }}

# The browser takes the first console from the login prompt.
getty@tty1:
  service.disabled

# This starts a stopped browser, so a highstate outside opening hours lights the screen until the next closing time.
kiosk:
  service.running:
    - enable: True
    - require:
      - user: kiosk-user
    - watch:
      - pkg: kiosk-packages
      - file: kiosk-policy
      - file: kiosk-unit
