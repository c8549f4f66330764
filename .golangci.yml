version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
    # Imports run one way: cmd → transfer → slide → accel → protocol, and accel → kernels.
    depguard:
      rules:
        protocol:
          files: ["**/protocol/**", "!$test"]
          deny:
            - { pkg: github.com/warp/warp/accel, desc: protocol is the lowest layer }
            - { pkg: github.com/warp/warp/kernels, desc: protocol is the lowest layer }
            - { pkg: github.com/warp/warp/internal/slide, desc: protocol is the lowest layer }
            - { pkg: github.com/warp/warp/transfer, desc: protocol is the lowest layer }
            - { pkg: net$, desc: protocol touches no socket }
            - { pkg: os$, desc: protocol touches no file }
        kernels:
          files: ["**/kernels/**", "!$test"]
          deny:
            - { pkg: github.com/warp/warp, desc: kernels only embeds PTX }
        accel:
          files: ["**/accel/**", "!$test"]
          deny:
            - { pkg: github.com/warp/warp/internal/slide, desc: slide is above accel }
            - { pkg: github.com/warp/warp/transfer, desc: transfer is above accel }
        slide:
          files: ["**/internal/slide/**", "!$test"]
          deny:
            - { pkg: github.com/warp/warp/transfer, desc: transfer is above slide }
        # Inside transfer: slides and bench → send, receive and meet → session.
        session:
          files: ["**/transfer/internal/session/**"]
          deny:
            - { pkg: github.com/warp/warp/transfer/internal/send, desc: session serves both ends }
            - { pkg: github.com/warp/warp/transfer/internal/receive, desc: session serves both ends }
        ends:
          files: ["**/transfer/internal/send/**", "**/transfer/internal/receive/**"]
          deny:
            - { pkg: github.com/warp/warp/internal/slide, desc: slides sit behind a source and a sink }
            - { pkg: github.com/warp/warp/transfer/internal/meet, desc: an end is handed its session }
        above-accel:
          files: ["**/cmd/**", "**/transfer/**", "**/internal/slide/**", "!**/slidecuda/**"]
          deny:
            - { pkg: github.com/warp/warp/kernels, desc: only the CUDA engines run kernels }
  exclusions:
    presets: [std-error-handling]
    rules:
      # The comparison is in the pointer checks that cgo generates.
      - { path: gorgonia\.go, linters: [gocritic], text: dupSubExpr }

formatters:
  enable: [gofmt]
