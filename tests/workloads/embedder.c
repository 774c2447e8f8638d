/* embedder ARGS: a program that links both the client and CPython, and runs as Python does. */
#include <profd.h>

int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv)
{
    if (profd_start(NULL) < 0)
        return 1;
    int status = Py_BytesMain(argc, argv);
    profd_stop();
    return status;
}
