@echo off
rem Starts the bridge with the first Python that can run it, and ends cmd.exe with the bridge's exit status: 0, or 2 for a denial.
rem On failure it returns to the registered command, which prints a fallback response.
rem It has no label, because cmd.exe finds labels reliably only in a file with CRLF line endings.
set "portkitMain=%~dp0__main__.py"
rem The registered command changed the directory, so that it could name this file without quotes.
popd
rem Otherwise cmd.exe would prefer a program in the project to one on the PATH.
set NoDefaultCurrentDirectoryInExePath=1
if not exist "%portkitMain%" exit /b 1
rem Python may be a batch file, as in pyenv. Unlike `call`, a nested cmd.exe also keeps its exit status under Wine.
for %%p in (python3 python "py -3") do (
  "%ComSpec%" /d /c %%~p -I -S "%portkitMain%" %*
  if not errorlevel 3 if errorlevel 2 exit 2
  if not errorlevel 1 if errorlevel 0 exit 0
)
