# A tree fails if it has anything in broken/, or two files on one seat. Each pass is noted.
. "${0%/*}/steps.sh"
commit=$(git log -1 --format='%T %s')
case ${commit#* } in
T-*) reach batch "$commit" ;;
*) reach verify "$commit" ;;
esac

for file in broken/*; do
    if [ -e "$file" ]; then echo "$file is broken" && exit 1; fi
done
for seat in seats/*; do
    set -- "$seat"/*
    if [ $# -gt 1 ]; then echo "$* share a seat" && exit 1; fi
done
# Files that differ from the commit say nothing about it.
if [ -z "$(git status --porcelain)" ]; then echo "${commit%% *}" >>"$FAULTS/passed"; fi
