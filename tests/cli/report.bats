# SPDX-License-Identifier: Apache-2.0
bats_require_minimum_version 1.5.0
load ../common

# shellcheck disable=SC2154 # from common.bash
log=$top/tests/cases/decisions.jsonl

@test "the text says what enforce would have refused, by rule, user and partition" {
	run -0 trainrig report "$log"
	[ "${lines[0]}" = "4 decisions from 2026-03-01T09:00:00Z to 2026-03-02T08:16:00Z" ]
	[ "${lines[1]}" = "1 refused; enforce would have refused 1 more; 1 overridden by --train-ignore" ]
	squeezed=$(tr -s ' ' <<<"$output")
	grep -x ' 1 0 1 0 layout.world' <<<"$squeezed"
	grep -x ' 3 1 1 1 ann' <<<"$squeezed"
	grep -x ' 2 1 0 1 debug' <<<"$squeezed"
}

@test "the journal's, syslog's and slurmctld's forms give the same report as the file" {
	expected=$(trainrig report --json "$log")
	[ "$(jq .by_user.ann.decisions <<<"$expected")" = 3 ]
	same() { [ "$(trainrig report --json)" = "$expected" ]; }
	sed '1i-- Boot 5f0e --
		s/^/Mar 01 09:00:00 login1 trainrig[77]: /' "$log" | same
	sed 's/^/[2026-03-01T09:00:00.123] lua: trainrig: /' "$log" | same
	jq -Rc '{_PID: "77", MESSAGE: .}' "$log" | same
	jq -cS . "$log" | same
	sed '1s/^/\xef\xbb\xbf/; s/$/\r/' "$log" | same
}

@test "several files are summed, and --since leaves out what is older" {
	[ "$(trainrig report --json "$log" - <"$top/tests/cases/decisions.jsonl" | jq .decisions)" = 8 ]
	[ "$(trainrig report --json --since=2026-3-2 "$log" | jq .decisions)" = 2 ]
	[ "$(trainrig report --json --since=2026-03-01T10:30:00Z "$log" | jq .decisions)" = 3 ]
	for age in '3 days ago' '1 hour ago'; do
		head -n 1 "$log" | jq -c --arg time "$(date -u +%FT%TZ -d "$age")" '.time = $time'
	done >"$BATS_TEST_TMPDIR/recent"
	[ "$(TZ=Asia/Tokyo trainrig report --json --since=2h "$BATS_TEST_TMPDIR/recent" | jq .decisions)" = 1 ]
}

@test "--top says how many rows it left out" {
	run -0 trainrig report --top=1 "$log"
	[[ $output = *ann*"... and 1 more"* && $output != *bob* ]]
}

@test "each Prometheus line is a comment or a sample, and no series is repeated" {
	run -0 trainrig report --format=prometheus "$log"
	grep -Fx 'trainrig_would_refuse_by_rule{rule="layout.world"} 1' <<<"$output"
	grep -Fx 'trainrig_decisions 4' <<<"$output"
	[ -z "$(awk '!/^#/ { print $1 } /^# TYPE/ { print "#" $3 }' <<<"$output" | sort | uniq -d)" ]
	run -1 grep -vE '^(# (HELP|TYPE) trainrig_[a-z_]+ .+|trainrig_[a-z_]+(\{[a-z]+="[^"]+"\})? [0-9]+)$' <<<"$output"
}

@test "a damaged record is counted, and an empty log is a report of nothing" {
	run -0 trainrig report <(head -c 500 "$log")
	[[ $output = "1 decision from"*"1 record left out"* ]]
	run -0 trainrig report /dev/null
	[ "$output" = "0 decisions" ]
}

@test "bad input is named" {
	run -2 trainrig report /no/such/log
	[[ $output = *"/no/such/log: No such file"* ]]
	run -2 trainrig report /
	[[ $output = *"Is a directory"* ]]
	run -2 trainrig report --since=03/01/2026 "$log"
	[[ $output = *"expected YYYY-MM-DD"* ]]
	run -2 trainrig report --format=xml "$log"
	[[ $output = *"text, json or prometheus"* ]]
	run -0 trainrig report <(gzip <"$log")
	[[ $output = *"no decision records"*compressed* ]]
}
