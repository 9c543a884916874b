/* The files that a program saves under the option `sources`. */
#ifndef WF_TOOLS_COMPILE_FILES_H
#define WF_TOOLS_COMPILE_FILES_H

/* They end in .cu, .c and .txt. */
typedef enum { SAVED_FOR_GPU, SAVED_FOR_HOST, SAVED_EXPLANATION, NOT_SAVED } saved_kind;

saved_kind kind_of_saved_file(const char *path);

/* Returns the file's text, which the caller frees. Or prints the reason, and returns NULL. */
char *read_text(const char *path);

#endif
