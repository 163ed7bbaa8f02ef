version: "2"

run:
  build-tags: [realredis, sweep, exercises]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # Data flows one way: sim, history, analysis, view, render. Each
    # package may import only what is listed for it, so none knows a lock.
    depguard:
      rules:
        history:
          files: ["**/internal/history/*.go", "!$test"]
          allow:
            - $gostd
        sim:
          files: ["**/internal/sim/*.go", "**/internal/sim/**/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/alicebob/miniredis
            - github.com/gomodule/redigo
            - github.com/yuin/gopher-lua
            - github.com/lockrace/lockrace/race_harness/internal/history
            - github.com/lockrace/lockrace/race_harness/internal/sim
        adversaries:
          files: ["**/internal/scenario/*.go", "**/internal/schedule/*.go", "**/internal/search/*.go", "**/internal/game/*.go", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sync
            - github.com/lockrace/lockrace/race_harness/internal/history
            - github.com/lockrace/lockrace/race_harness/internal/schedule
            - github.com/lockrace/lockrace/race_harness/internal/search
            - github.com/lockrace/lockrace/race_harness/internal/sim$
            - github.com/lockrace/lockrace/race_harness/internal/analysis
        analysis:
          files: ["**/internal/analysis/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/lockrace/lockrace/race_harness/internal/history
        view:
          files: ["**/internal/view/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/lockrace/lockrace/race_harness/internal/history
            - github.com/lockrace/lockrace/race_harness/internal/analysis
        render:
          files: ["**/internal/render/**/*.go", "!$test"]
          allow:
            - $gostd
            - charm.land
            - github.com/charmbracelet
            - github.com/lockrace/lockrace/race_harness/internal/render
            - github.com/lockrace/lockrace/race_harness/internal/view
        no-terminal:
          files: ["**/internal/catalog/**", "**/internal/game/levels/*.go", "**/internal/race/*.go", "!$test"]
          deny:
            - pkg: charm.land
            - pkg: github.com/charmbracelet
            - pkg: github.com/lockrace/lockrace/race_harness/internal/render
        no-testing:
          files: ["**/race_harness/internal/**", "!**/internal/sim/bubble.go", "!$test"]
          deny:
            - pkg: testing
              desc: take a sim.Runner
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
