# Builds the wheel and the command for each system, and tests them there. A tag such as v0.2.0 also
# gathers them in a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-22.04, name: linux-x86_64 }
          - { runner: ubuntu-22.04-arm, name: linux-aarch64 }
          - { runner: macos-15, name: macos-aarch64 }
          - { runner: macos-15-intel, name: macos-x86_64 }
          - { runner: windows-2022, name: windows-x86_64, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      BUILT: target/command/release/evenstep${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Build the command
        run: cargo build --release --locked --features ros --target-dir target/command
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          manylinux: "2_28"

      - name: Install the wheel
        run: python -m pip install dist/*.whl --requirement python/tests/requirements.txt
      - name: Compare the gallery's hashes, from the command and from the wheel
        run: |
          python .ci/gallery_hashes.py "$BUILT"
          python .ci/gallery_hashes.py python -m evenstep
      - name: Run the Python tests on the wheel
        run: EVENSTEP="$GITHUB_WORKSPACE/$BUILT" python -m pytest --quiet
      - name: Test the machine code against the interpreter
        run: cargo test --locked --package evenstep-tape --target-dir target/command

      - name: Pack the command
        env:
          NAME: evenstep-${{ matrix.name }}
        run: |
          mkdir "$NAME"
          cp "$BUILT" README.md LICENSE-* "$NAME"
          mkdir packed
          cp dist/*.whl packed
          tar -czf "packed/$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: packed

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: packed
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" packed/* --draft --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
