#!/usr/bin/env bash
exec "$(dirname "${BASH_SOURCE[0]}")/exec" plait-gpu-check "$@"
