vc4-kms-v3d:
  raspi.overlay:
    - reboot: True

kiosk-firmware:
  raspi.config:
    - settings: {disable_splash: 1, disable_overscan: 1}
    - reboot: True

kiosk-quiet-boot:
  raspi.cmdline:
    - present: [quiet, consoleblank=0, logo.nologo]
    - reboot: True
