/* Two threads that contend for locks and allocate. The tests build it with each sanitizer. */
#include "harm.h"

enum {
    ROUNDS = 6
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static int under_mutex, under_rwlock;

static void take_turn(int *turns)
{
    void *volatile block = malloc(100);

    host_work(HARM_WORK_MS / ROUNDS / 4);
    ++*turns;
    free(block);
}

static void *contend(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        pthread_mutex_lock(&mutex);
        take_turn(&under_mutex);
        pthread_mutex_unlock(&mutex);
    }
    for (int round = 0; round < ROUNDS; round++) {
        pthread_rwlock_wrlock(&rwlock);
        take_turn(&under_rwlock);
        pthread_rwlock_unlock(&rwlock);
    }
    return unused;
}

int main(void)
{
    pthread_t other = work_thread(contend, NULL);

    contend(NULL);
    pthread_join(other, NULL);
    WORK_CHECK(under_mutex == 2 * ROUNDS && under_rwlock == 2 * ROUNDS);
    harm_say_unharmed();
    return 0;
}
