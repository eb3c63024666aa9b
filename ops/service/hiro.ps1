# Starts and stops Hiro on Windows, and registers a task that starts it at logon.
# `hiro-supervisor service install` fills in this installation's paths.
param([ValidateSet('start', 'stop', 'register', 'unregister')][string]$Action = 'start')
$ErrorActionPreference = 'Stop'
$Name = 'hiro'
$Program, $Arguments = 'hiro-supervisor', @()

switch ($Action) {
    'register' {
        $run = New-ScheduledTaskAction -Execute 'powershell.exe' `
            -Argument "-NoProfile -WindowStyle Hidden -ExecutionPolicy Bypass -File `"$PSCommandPath`""
        $atLogon = New-ScheduledTaskTrigger -AtLogOn -User $env:USERNAME
        $settings = New-ScheduledTaskSettingsSet -AllowStartIfOnBatteries `
            -DontStopIfGoingOnBatteries -ExecutionTimeLimit 0
        Register-ScheduledTask -TaskName $Name -Action $run -Trigger $atLogon -Settings $settings -Force
    }
    'unregister' { Unregister-ScheduledTask -TaskName $Name -Confirm:$false }
    default {
        & $Program @Arguments $Action
        exit $LASTEXITCODE
    }
}
