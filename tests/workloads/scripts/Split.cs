// Split SECONDS: 60% of its time is in sixty, and 40% in forty.
using System;
using System.Runtime.CompilerServices;

static class Split
{
    static long total;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void sixty()
    {
        for (int i = 0; i < 600000; i++) total = total * 31 + i;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void forty()
    {
        for (int i = 0; i < 400000; i++) total = total * 31 + i;
    }

    static void Main(string[] arguments)
    {
        while (Environment.CpuUsage.TotalTime.TotalSeconds < int.Parse(arguments[0]))
        {
            sixty();
            forty();
        }
    }
}
