/* `interrupt FILE COMMAND` runs the command in a console, presses Ctrl-C there once the file has some
   contents, and exits with the command's status. */

#include <sys/stat.h>
#include <windows.h>

int main(int count, char **words) {
    STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION process;
    struct stat file;
    DWORD status;
    if (count != 3) return 100;
    FreeConsole();
    if (!AllocConsole()) return 101;
    SetConsoleCtrlHandler(NULL, FALSE);
    if (!CreateProcessA(NULL, words[2], NULL, NULL, FALSE, 0, NULL, NULL, &startup, &process)) return 102;
    SetConsoleCtrlHandler(NULL, TRUE);
    while (stat(words[1], &file) != 0 || file.st_size == 0) Sleep(20);
    if (!GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0)) return 103;
    WaitForSingleObject(process.hProcess, INFINITE);
    GetExitCodeProcess(process.hProcess, &status);
    return (int)status;
}
