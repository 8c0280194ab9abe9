#!/usr/bin/env bash
# Puts the peers in .peers/, apart from the project's own environment. Needs micromamba.
#   install_peers.sh [r] [python]
set -euo pipefail
peers=$(cd "$(dirname "$0")/../.." && pwd)/.peers

for part in ${@:-r python}; do
    [ -e "$peers/$part/installed" ] && continue
    if [ "$part" = r ]; then
        micromamba create -q -y -p "$peers/r" -c conda-forge r-recommenderlab=1.0.7
    else
        "python$(cat "$peers/../.python-version")" -m venv "$peers/python"
        "$peers/python/bin/pip" install -q lenskit==2026.4.0 cornac==3.4.0 scikit-surprise==1.1.5 scikit-learn
        "$peers/python/bin/pip" install -q implicit==0.7.3 irspack==0.5.2 myfm==0.5.0
    fi
    touch "$peers/$part/installed"
done
