embedded += src/cli/completion/_tracerec src/cli/completion/tracerec.bash

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = src/cli/completion/tracerec.bash
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = src/cli/completion/_tracerec
