# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for softib(8). The tool lists the candidates, from its own tree of commands.

_softib() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword candidate

	_init_completion -n := || return
	while IFS= read -r candidate; do
		if [[ $candidate == / ]]; then
			_filedir
		else
			# A node's name may hold characters that the shell would act on.
			printf -v candidate %q "$candidate"
			COMPREPLY+=("$candidate")
		fi
	done < <("${1/#\~\//$HOME/}" --complete "${words[@]:1:cword-1}" "${cur//\\/}" 2>/dev/null)
	__ltrim_colon_completions "$cur"
}

complete -F _softib softib
