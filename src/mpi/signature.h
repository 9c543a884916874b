/* The signature of a collective call: a hash of what must be the same on all ranks, and a
 * compact record from which the call can be described. Making a signature formats no text,
 * because every collective call has one and almost none is ever shown. */
#ifndef WF_MPI_SIGNATURE_H
#define WF_MPI_SIGNATURE_H

#include "mpi/support.h"

enum { WF_SIGNATURE_BYTES = 1000, WF_CALL_TEXT_SIZE = 1200 };

typedef struct {
    uint64_t hash; /* It also covers what the record has no room for. */
    uint32_t size;
    bool is_cut;
    unsigned char record[WF_SIGNATURE_BYTES];
} wf_signature;

/* X(name, words). In the words, %s stands for a text, %b for a box, %d for an integer and %v for
 * a value. After adding a phrase, add its arguments in that order. */
#define WF_PHRASES(X)                                                                              \
    X(WF_SAY_FUNCTION, "%s")                                                                       \
    X(WF_SAY_KERNEL, "kernel '%s' over %b")                                                        \
    X(WF_SAY_TASK, "task '%s'")                                                                    \
    X(WF_SAY_CREATE, "weft_mpi_buffer_create of '%s', %b of %s on the grid %b")                    \
    X(WF_SAY_REFUSED, "a call of '%s' that is refused: %s")                                        \
    X(WF_SAY_PARAMETER, ", %s = %v")                                                               \
    X(WF_SAY_ELEMENT, " with %v")                                                                  \
    X(WF_SAY_ROOT, " with root %d")                                                                \
    X(WF_SAY_OPERATOR, " with operator %d")                                                        \
    X(WF_SAY_BYTES, ", on %d bytes")                                                               \
    X(WF_SAY_ELEMENTS, ", on %d elements of %s")                                                   \
    X(WF_SAY_ON, ", on")                                                                           \
    X(WF_SAY_READING, ", reading")                                                                 \
    X(WF_SAY_WRITING, ", writing")                                                                 \
    X(WF_SAY_UPDATING, ", updating")                                                               \
    X(WF_SAY_DISTRIBUTED, " %b of '%s' (%d)")                                                      \
    X(WF_SAY_ORDINARY, " %b of an ordinary buffer of %s")

#define WF_PHRASE_NAME(name, words) name,
typedef enum { WF_PHRASES(WF_PHRASE_NAME) } wf_phrase;

/* Empties the signature, and adds its first phrase. */
void wf_signature_start(wf_signature *signature, wf_phrase phrase);

/* What these add is both compared and shown. */
void wf_signature_add_phrase(wf_signature *signature, wf_phrase phrase);
void wf_signature_add_text(wf_signature *signature, const char *text);
void wf_signature_add_box(wf_signature *signature, const weft_box *box);
void wf_signature_add_integer(wf_signature *signature, int64_t integer);

/* Only numeric types are compared, and by value, so padding and the payload of a NaN do not
 * count. */
void wf_signature_add_value(wf_signature *signature, const weft_type *type, const void *value);

/* A type is shown by its name, but compared by its kind and size, since one type can have many
 * names. */
void wf_signature_add_type(wf_signature *signature, const weft_type *type);

/* This text is only shown, so ranks may differ in it. */
void wf_signature_add_label(wf_signature *signature, const char *text);

/* This number is only compared. */
void wf_signature_mix(wf_signature *signature, uint64_t number);

void wf_signature_describe(const wf_signature *signature, char text[WF_CALL_TEXT_SIZE]);

/* For a fixed `hash`, different numbers give different results. For a fixed number, different
 * hashes do too. So a single difference is never lost in a running hash. */
static inline uint64_t wf_hash_step(uint64_t hash, uint64_t number)
{
    return wf_mix(hash + number + 1);
}

#endif
