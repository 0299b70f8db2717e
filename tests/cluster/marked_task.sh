#!/usr/bin/env bash
# A task that adds its own start and end to a history: marked_task.sh FOLDER JOB CONDUCT SECONDS.
folder=$1 job=$2 conduct=$3 seconds=$4

# One write to a file that is open for appending, so marks never interleave.
mark() {
  printf '{"time":%s,"kind":"%s","job":"%s","index":%s,"container":"%s","node":"%s",%s}\n' \
    "${EPOCHREALTIME/,/.}" "$1" "$job" "$HEDDLE_TASK_INDEX" "$CONTAINER_ID" "$HEDDLE_NODE" "$2" \
    >>"$folder/history.jsonl"
}

mark start "\"app\":\"$HEDDLE_APPLICATION_ID\",\"pid\":$$"
status=0
case $conduct in
fails) status=3 ;;
fails_once) mkdir "$folder/failed-$job-$HEDDLE_TASK_INDEX" 2>/dev/null && status=3 ;;
waits | is_killed) until [[ -e $folder/release-$job ]] || ((SECONDS > 3600)); do sleep 1; done ;;
esac
sleep "$seconds"
mark end "\"status\":$status"
exit $status
