/* Letters and data as MPI requests. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi/post.h"

/* MPI counts in an int. Pieces under one tag arrive in order. */
#define LARGEST_PIECE (INT64_C(1) << 30)

enum { LETTERS_AT_ONCE = 64, TESTED_AT_ONCE = 256 };

weft_status wf_wire_check(int error)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    if (error == MPI_SUCCESS)
        return WEFT_OK;
    (void)MPI_Error_string(error, text, &length);
    return wf_mpi_fail(WEFT_ERR_SYSTEM, "MPI failed: %s", text);
}

static void fail_on_error(wf_errand *errand, weft_status status)
{
    if (status != WEFT_OK && errand)
        wf_errand_fail(errand, status, 0, weft_error());
}

static weft_status make_room(wf_post *post)
{
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): a request may be a pointer */
    WF_TRY(wf_list_make_room(&post->requests));
    return wf_list_make_room(&post->purposes);
}

/* Takes the purpose's memory over. */
static weft_status request(wf_post *post, bool sends, void *data, int64_t bytes, int32_t peer,
                           int32_t tag, wf_purpose purpose)
{
    weft_status status = make_room(post);
    MPI_Request *const made =
        status == WEFT_OK ? &post->requests.items[post->requests.count] : NULL;
    if (made)
        status = wf_wire_check(
            sends ? MPI_Isend(data, (int)bytes, MPI_BYTE, peer, tag, post->comm, made)
                  : MPI_Irecv(data, (int)bytes, MPI_BYTE, peer, tag, post->comm, made));
    if (status != WEFT_OK) {
        free(purpose.memory);
        return status;
    }
    post->requests.count++;
    post->purposes.items[post->purposes.count++] = purpose;
    if (purpose.errand)
        purpose.errand->pending++;
    return WEFT_OK;
}

static weft_status send_letter(wf_post *post, int32_t to, const wf_letter *letter,
                               const void *enclosed)
{
    const size_t size = wf_enclosed_size(letter);
    wf_letter *const copy = malloc(sizeof *copy + size);
    if (!copy)
        return wf_mpi_no_memory();
    *copy = *letter;
    if (size)
        memcpy(copy + 1, enclosed, size);
    WF_TRY(request(post, true, copy, (int64_t)(sizeof *copy + size), to, WF_LETTER_TAG,
                   (wf_purpose){.memory = copy}));
    post->letters[0]++;
    return WEFT_OK;
}

void wf_wire_notify(wf_post *post, int32_t to, wf_letter_kind kind)
{
    if (kind == WF_FAREWELL)
        (void)send_letter(post, to, &post->farewell->letter, post->farewell->enclosed);
    else
        (void)send_letter(post, to, &(wf_letter){.kind = (int32_t)kind}, NULL);
}

/* The text names the rank on which it began. */
static weft_status send_failure(const wf_errand *errand, int32_t to)
{
    static const char origin[] = "on rank ";
    const char *const message = wf_errand_message(errand);
    char text[WF_MOST_ENCLOSED];
    if (strncmp(message, origin, strlen(origin)) == 0)
        (void)snprintf(text, sizeof text, "%s", message);
    else
        (void)snprintf(text, sizeof text, "%s%d, %s", origin, errand->post->rank, message);
    const wf_letter letter = {errand->address, (int64_t)strlen(text) + 1,
                              WF_MESSAGE,      (int32_t)errand->status,
                              errand->code,    0};
    return send_letter(errand->post, to, &letter, text);
}

static weft_status send_data(wf_errand *errand, const wf_step *step)
{
    wf_post *const post = errand->post;
    wf_letter letter = {errand->address, step->sent.hi - step->sent.lo, WF_MESSAGE, WEFT_OK, 0, 0};
    char *const data = letter.bytes ? errand->data + step->sent.lo : NULL;
    int32_t *const last_tag = &post->peers[step->to].last_tag;
    if (letter.bytes > WF_MOST_ENCLOSED)
        letter.data_tag = *last_tag = *last_tag % post->most_tag + 1;
    WF_TRY(send_letter(post, step->to, &letter, data));
    for (int64_t at = 0; at < letter.bytes && letter.data_tag; at += LARGEST_PIECE)
        WF_TRY(request(post, true, data + at, wf_min(letter.bytes - at, LARGEST_PIECE), step->to,
                       letter.data_tag, (wf_purpose){.errand = errand}));
    if (errand->address.channel != WF_AGREEMENTS) {
        atomic_fetch_add(&post->tallies[WF_BYTES_SENT], letter.bytes);
        atomic_fetch_add(&post->tallies[WF_MESSAGES_SENT], 1);
    }
    return WEFT_OK;
}

void wf_wire_trace(const wf_errand *errand, bool is_sent)
{
    const wf_address *const address = &errand->address;
    if (!errand->post->is_traced || address->channel == WF_AGREEMENTS)
        return;
    const wf_step *const step = wf_errand_step(errand);
    const struct weft_interval part = is_sent ? step->sent : step->received;
    const uint64_t kind = (uint64_t)(uint32_t)address->channel << 32 | (uint32_t)address->phase;
    (void)(is_sent ? weft_trace_send : weft_trace_receive)(
        errand->post->context, errand->node.event, is_sent ? step->to : step->from,
        (int64_t)((wf_mix(kind) + address->sequence) % (UINT64_C(1) << 53)),
        errand->status == WEFT_OK ? part.hi - part.lo : 0);
}

void wf_wire_send(wf_errand *errand)
{
    const wf_arrival *const farewell = errand->post->farewell;
    const wf_step *const step = wf_errand_step(errand);
    if (farewell) {
        wf_errand_fail(errand, (weft_status)farewell->letter.status, 0, farewell->enclosed);
        return;
    }
    wf_wire_trace(errand, true);
    fail_on_error(errand, errand->status == WEFT_OK ? send_data(errand, step)
                                                    : send_failure(errand, step->to));
}

/* Without memory to drop it in, the sender is still let go, by a receive that truncates. */
void wf_wire_take(wf_post *post, wf_errand *errand, int32_t from, const wf_letter *letter)
{
    for (int64_t at = 0; at < letter->bytes && !post->is_finalised; at += LARGEST_PIECE) {
        const int64_t bytes = wf_min(letter->bytes - at, LARGEST_PIECE);
        char *const landing = errand ? wf_errand_landing(errand) : NULL;
        const wf_purpose purpose = {errand, landing ? NULL : malloc((size_t)bytes),
                                    at + bytes == letter->bytes};
        char *const data = landing ? landing + at : purpose.memory;
        fail_on_error(
            errand, request(post, false, data, data ? bytes : 0, from, letter->data_tag, purpose));
    }
}

void wf_wire_listen(wf_post *post)
{
    (void)MPI_Irecv(&post->incoming, sizeof post->incoming, MPI_BYTE, MPI_ANY_SOURCE, WF_LETTER_TAG,
                    post->comm, &post->next_letter);
}

static bool read_letters(wf_post *post)
{
    int32_t count = 0;
    for (int has_come = 0; count < LETTERS_AT_ONCE; count++) {
        MPI_Status status;
        if (MPI_Test(&post->next_letter, &has_come, &status) != MPI_SUCCESS || !has_come)
            break;
        post->letters[1]++;
        wf_mailbox_deliver(post, status.MPI_SOURCE, &post->incoming.letter,
                           post->incoming.enclosed);
        wf_wire_listen(post);
    }
    return count > 0;
}

/* Settling a request may add others. */
static void settle(wf_post *post, size_t nth, int error)
{
    const wf_purpose purpose = post->purposes.items[nth];
    post->requests.items[nth] = MPI_REQUEST_NULL;
    free(purpose.memory);
    if (!purpose.errand)
        return;
    fail_on_error(purpose.errand, wf_wire_check(error));
    if (purpose.ends_receive)
        wf_mailbox_note_received(purpose.errand);
    wf_errand_count_down(purpose.errand);
}

static bool test_requests(wf_post *post, size_t first)
{
    int indices[TESTED_AT_ONCE];
    MPI_Status statuses[TESTED_AT_ONCE];
    int count = 0;
    const int error =
        MPI_Testsome((int)wf_min((int64_t)(post->requests.count - first), TESTED_AT_ONCE),
                     post->requests.items + first, &count, indices, statuses);
    if ((error != MPI_SUCCESS && error != MPI_ERR_IN_STATUS) || count == MPI_UNDEFINED)
        return false;
    for (int k = 0; k < count; k++)
        settle(post, first + (size_t)indices[k], error ? statuses[k].MPI_ERROR : MPI_SUCCESS);
    return count > 0;
}

bool wf_wire_poll(wf_post *post)
{
    const bool has_read = read_letters(post);
    bool has_settled = false;
    for (size_t first = 0; first < post->requests.count; first += TESTED_AT_ONCE)
        has_settled |= test_requests(post, first);
    size_t kept = 0;
    for (size_t k = 0; k < post->requests.count; k++) {
        post->requests.items[kept] = post->requests.items[k];
        post->purposes.items[kept] = post->purposes.items[k];
        kept += post->requests.items[k] != MPI_REQUEST_NULL;
    }
    post->requests.count = post->purposes.count = kept;
    return has_read || has_settled;
}
