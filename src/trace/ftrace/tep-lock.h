/* libtraceevent's parser keeps its state in globals: hold this around tep_parse_format(). */
#pragma once

void tr_tep_lock(void);
void tr_tep_unlock(void);
