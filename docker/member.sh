#!/bin/sh
# Provisions one member of an example federation, then runs `veilmine` with the given arguments.
# Members trust whatever appears in public/. A real federation compares fingerprints instead.
set -eu

if [ ! -e state/member/key.pem ]; then
    veilmine keygen state/member --name "$NAME" --role "$ROLE"
fi
if [ -e policy.toml ]; then
    cp -f policy.toml state/member/policy.toml
fi
cp state/member/member.pem "public/$NAME.new"
mv "public/$NAME.new" "public/$NAME.pem"

certificates=
for member in $MEMBERS; do
    until [ -e "public/$member.pem" ]; do sleep 0.2; done
    certificates="$certificates public/$member.pem"
done
# shellcheck disable=SC2086
veilmine federation $certificates --address "$ADDRESS" --out state/federation.toml
exec veilmine "$@" --federation state/federation.toml
