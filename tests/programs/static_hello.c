/* A program that no dynamic loader ever sees. */
#include <stdio.h>

int main(void)
{
    return puts("hello") < 0;
}
